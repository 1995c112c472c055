"""The domain: Lending Club's files, the four tasks, and the answers built on them."""
