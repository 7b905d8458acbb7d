"""The methods that STC_DeepFM is compared with."""
