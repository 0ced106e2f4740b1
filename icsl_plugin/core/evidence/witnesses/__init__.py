"""The kinds of evidence on a direction, one a file. Each has a function `testify`."""
