"""The wire format, and the sockets at both ends of it."""
