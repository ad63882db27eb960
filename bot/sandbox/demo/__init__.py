"""The page and the script behind `mobilerun-slack demo`."""
