"""One thin file a command: parse flags, call one function, print."""
