"""Detection probability and realised false-alarm rate, under named protocols, against rivals."""
