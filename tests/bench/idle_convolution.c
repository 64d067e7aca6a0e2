/* Stands before real cuDNN in convolution.py, so that only what the shim adds is measured. */
int cudnnConvolutionForward(void) { return 0; }
