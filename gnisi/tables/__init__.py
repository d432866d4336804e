"""From a file, an array or a DataFrame to spins, with an account of every choice made on the way."""
