"""The BiLSTM-CRF. `runtime`, `weights` and `text` can be imported without torch."""
