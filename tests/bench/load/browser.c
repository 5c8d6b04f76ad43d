#include "browser.h"

static const char usual[] =
    "User-Agent: Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/140.0.0.0 Safari/537.36\r\n"
    "sec-ch-ua: \"Chromium\";v=\"140\", \"Not=A?Brand\";v=\"24\", \"Google Chrome\";v=\"140\"\r\n"
    "sec-ch-ua-mobile: ?0\r\n"
    "sec-ch-ua-platform: \"Windows\"\r\n"
    "Sec-Fetch-Site: same-origin\r\n"
    "Sec-Fetch-Mode: cors\r\n"
    "Sec-Fetch-Dest: empty\r\n"
    "Accept-Encoding: gzip, deflate, br, zstd\r\n"
    "Accept-Language: en-GB,en-US;q=0.9,en;q=0.8\r\n"
    "X-Forwarded-For: 203.0.113.57\r\n"
    "X-Forwarded-Proto: https\r\n"
    "X-Request-Id: 7f3c9a1e5b2d4c8fa06e91d3b7c45f28\r\n"
    "Cookie: _ga=GA1.1.1846203957.1758012345; _ga_7QK2M9XW4T=GS2.1.s1758098765$o14$g1$t1758099012$j60$l0$h0; "
    "consent=necessary%2Canalytics; theme=dark; "
    "app_session=Zk3vQ8pL1xT6nR0aYw5cH9sJ2mD7uB4eGi8oVq1tXf6yNr3K";

void browser_add_headers(cgw_buf *request, const endpoint *to)
{
    const char *scheme = to->tls ? "https" : "http";
    int port = ntohs(to->address.sin_port);
    cgw_buf_printf(request, "Origin: %s://127.0.0.1:%d\r\nReferer: %s://127.0.0.1:%d/desk/markets\r\n",
                   scheme, port, scheme, port);
    cgw_buf_puts(request, usual);
}
