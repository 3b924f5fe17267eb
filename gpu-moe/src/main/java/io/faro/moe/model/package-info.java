/** Reads Hugging Face checkpoints. Internal. */
package io.faro.moe.model;
