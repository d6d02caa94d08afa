"""The end of a session's file, for the Pi extension."""

from matins.agents.session_files import last as last
