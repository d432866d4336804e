"""What a researcher asks of a fitted table: its network, whether to trust it, and how two groups differ."""
