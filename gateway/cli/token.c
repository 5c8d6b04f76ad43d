/* token.c: `cometgw token`, which prints a signed token for development. */
#include <stdio.h>
#include <stdlib.h>

#include "auth/jwt.h"
#include "base/clock.h"
#include "cli/cli.h"

int cgw_command_token(cgw_config *config, const char *user, const char *claims, int64_t lifetime_ms)
{
    cgw_error err = {"signing a token needs auth.jwt.secret; with a public key or a key set, only the "
                     "identity provider can sign"};
    const cgw_jwt_config *jwt = &config->auth.jwt;
    char *token =
        jwt->secret ? cgw_jwt_sign(jwt, user, claims, cgw_clock_wall_ms(), lifetime_ms, &err) : NULL;
    if (!token) {
        (void)fprintf(stderr, "cometgw: %s\n", err.text);
        return CGW_EXIT_USAGE;
    }
    bool printed = puts(token) >= 0 && fflush(stdout) == 0;
    free(token);
    return printed ? CGW_EXIT_OK : CGW_EXIT_FAILED;
}
