"""What results are measured against: an index, and the rate that cash earns."""
