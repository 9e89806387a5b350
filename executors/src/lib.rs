//! Part of cotask.
