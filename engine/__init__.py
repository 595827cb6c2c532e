"""All that captioning needs: find, decode, encode, describe, restyle, write."""
