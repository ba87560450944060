"""The commands that run and analyse a reader study."""

COMMANDS = {
    "study create": "create a reader study",
    "study annotate": "add contours and pathology from a spreadsheet",
    "study exclude": "leave a case out, with a reason",
    "study review": "pack the contours for the readers to review",
    "study decide": "list, accept or reject the readers' corrections",
    "study freeze": "compute and freeze the model's results",
    "study pack": "pack a blinded folder for each reader",
    "study collect": "bring readers' answers back into the study",
    "study status": "show each reader's progress",
    "study export": "write the answers as tables",
    "study report": "analyse a study into an HTML report",
    "analyze": "multi-reader analysis of ratings collected elsewhere",
    "sample-size": "cases needed to test an AUC, or to reach a lower limit",
}
