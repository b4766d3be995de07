"""Our own Gradio components. Each is a `gr.HTML` with a script from `web/`."""
