"""What a running server holds, and its HTTP routes. Nothing here imports Gradio."""
