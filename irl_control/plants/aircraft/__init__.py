"""The fixed-wing aircraft."""
