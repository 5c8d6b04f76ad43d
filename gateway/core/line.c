#include "core/line.h"

#include "core/exchange.h"

cgw_line *cgw_line_for(cgw_hub *hub, const cgw_request *request)
{
    cgw_line *line = cgw_map_get(&hub->lines, CGW_KEY(request->carrier));
    if (line)
        return line;
    line = cgw_resize(NULL, 1, sizeof *line);
    *line = (cgw_line){
        .hub = hub,
        .carrier = request->carrier,
        .nearby = request->nearby,
        .transport = request->transport,
        .is_stream = request->kind != CGW_REQUEST_MESSAGES || request->transport == CGW_TRANSPORT_WEBSOCKET,
    };
    cgw_list_init(&line->running);
    cgw_list_init(&line->settling);
    cgw_map_put(&hub->lines, CGW_KEY(line->carrier), line);
    return line;
}

void cgw_line_send(cgw_line *line, cgw_output *output)
{
    cgw_hub_host *host = line->hub->host;
    bool last = output->last || !line->is_stream;
    line->busy = !host->output(host, line->carrier, line->nearby, output);
    cgw_output_reset(output);
    if (last)
        cgw_line_drop(line);
}

void cgw_line_close(cgw_line *line)
{
    line->closing = true;
    cgw_output end = {.last = true};
    if (cgw_list_is_empty(&line->running) && cgw_list_is_empty(&line->settling))
        cgw_line_send(line, &end);
    cgw_output_free(&end);
}

void cgw_line_drop(cgw_line *line)
{
    cgw_map_remove(&line->hub->lines, CGW_KEY(line->carrier));
    for (cgw_list *link; (link = cgw_list_shift(&line->running)) || (link = cgw_list_shift(&line->settling));)
        cgw_exchange_free(CGW_OWNER(link, cgw_exchange, in_line));
    if (line->session)
        cgw_session_lose_line(line->session, line);
    free(line);
}
