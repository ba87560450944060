"""DICOM scans and contours. Importing these modules loads pydicom."""
