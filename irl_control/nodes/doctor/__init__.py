"""`irl-control doctor`: checks the installation, and the inputs on a live graph."""
