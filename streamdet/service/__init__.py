"""The wire format, the feed, the publisher and the daemon."""
