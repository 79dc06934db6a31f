"""What `optally record --pytorch` and `optally.profile` run inside the program, once torch has been imported."""
