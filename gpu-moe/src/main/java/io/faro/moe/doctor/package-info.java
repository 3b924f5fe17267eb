/** What faro-moe.jar adds to the doctor. Internal. */
package io.faro.moe.doctor;
