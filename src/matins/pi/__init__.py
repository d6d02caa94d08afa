"""The Pi extension. Its JavaScript draws and relays, and `python -m matins.pi` does the rest."""
