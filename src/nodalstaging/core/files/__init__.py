"""Tables in and out, and whole-or-nothing writes."""
