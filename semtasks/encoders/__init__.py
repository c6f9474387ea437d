"""What every head shares: loading, tokenising and running an encoder."""
