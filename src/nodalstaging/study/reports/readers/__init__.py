"""Tables and figures of readers' ratings, shared by the study report and by `analyze`."""
