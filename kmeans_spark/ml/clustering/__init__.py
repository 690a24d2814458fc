"""The steps that segments and topics share: choosing k, numbering, steering, and the saved form."""
