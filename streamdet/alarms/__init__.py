"""Alarms as events that are kept, reviewed and delivered."""
