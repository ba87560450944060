"""The short report, which opens the page and is the manuscript."""
