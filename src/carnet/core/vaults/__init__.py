"""Encrypting a store, and carrying vaults between machines."""
