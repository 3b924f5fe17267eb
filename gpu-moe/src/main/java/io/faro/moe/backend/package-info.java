/** What the CPU and CUDA back ends have in common. Internal. */
package io.faro.moe.backend;
