"""An embedder and a chat model on any OpenAI-compatible server: Ollama, vLLM, llama.cpp."""
