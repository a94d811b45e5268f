"""As much of cumm, on which spconv stands, as OpenPCDet uses. geomops supplies it where spconv is not installed."""
