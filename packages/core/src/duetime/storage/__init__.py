"""All that knows Redis. Every read and every change is one script in `lua/`."""
