/** The back end on JCuda's driver API. Internal. */
package io.faro.moe.cuda;
