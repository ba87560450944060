"""The numbers of a reader study, which its reports lay out."""
