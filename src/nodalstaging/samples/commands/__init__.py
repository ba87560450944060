"""The demo command."""

COMMANDS = {
    "demo": "run the whole product on synthetic cases and write a report",
}
