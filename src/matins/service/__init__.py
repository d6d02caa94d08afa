"""All that a person or an agent can ask for, with the rules on who may. Every interface calls this."""
