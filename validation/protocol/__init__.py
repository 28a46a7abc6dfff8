"""How an audit calls a candidate: as a function in this process, or as a command in a process of its own."""
