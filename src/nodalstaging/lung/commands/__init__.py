"""The commands of lung staging."""

COMMANDS = {
    "stage": "HAL/HOMER probabilities for one patient or a table",
    "stage-fit": "fit a site's own HOMER intercepts and compare them on later patients",
    "stage-scenarios": "HAL/HOMER look-up tables of every scenario",
}
