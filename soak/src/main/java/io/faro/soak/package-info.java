/** The soaks behind {@code ./faro soak}. Internal, as are the packages below. */
package io.faro.soak;
