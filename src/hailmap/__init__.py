"""hailmap tells a vacant taxi where to go."""
