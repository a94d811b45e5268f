"""What the suites share. No test is here."""
