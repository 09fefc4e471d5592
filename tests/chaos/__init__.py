"""The chaos run: real daemons, workers and servers under faults, and a check of every id afterwards."""
