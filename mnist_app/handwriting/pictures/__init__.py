"""From a picture file to traced ink."""
