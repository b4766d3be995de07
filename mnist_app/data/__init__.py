"""What models learn from: MNIST, augmentation, generated digits and scribbles."""
