#include "control/dispatch.h"

#include "base/text.h"

#define SERVICE_INTERFACE "org.varlink.service"

static const char service_description[] =
	"interface " SERVICE_INTERFACE "\n"
	"\n"
	"method GetInfo() -> (vendor: string, product: string, version: string, url: string, interfaces: []string)\n"
	"method GetInterfaceDescription(interface: string) -> (description: string)\n"
	"\n"
	"error InterfaceNotFound (interface: string)\n"
	"error MethodNotFound (method: string)\n"
	"error MethodNotImplemented (method: string)\n"
	"error InvalidParameter (parameter: string)\n"
	"error PermissionDenied ()\n";

void server_fail(struct server *s, call_id call, const char *message)
{
	server_reply_error(s, call, CONTROL_INTERFACE ".Failed", json_pack("{s:o}", "message", varlink_text(message)));
}

void server_refuse_parameter(struct server *s, call_id call, const char *parameter)
{
	server_reply_error(s, call, SERVICE_INTERFACE ".InvalidParameter", json_pack("{s:s}", "parameter", parameter));
}

static void refuse_interface(struct server *s, call_id id, const char *name, size_t length)
{
	server_reply_error(s, id, SERVICE_INTERFACE ".InterfaceNotFound",
			   json_pack("{s:s%}", "interface", name, length));
}

static void get_info(struct server *s, call_id id)
{
	server_reply(s, id,
		     json_pack("{s:s, s:s, s:s, s:s, s:[s, s]}", "vendor", "profd", "product", "profd", "version",
			       PROFD_VERSION, "url", "man:profd(8)", "interfaces", SERVICE_INTERFACE,
			       CONTROL_INTERFACE));
}

static void describe(struct server *s, const struct server_settings *settings, call_id id, const json_t *parameters)
{
	const char *name = json_string_value(json_object_get(parameters, "interface"));

	if (!name)
		server_refuse_parameter(s, id, "interface");
	else if (streq(name, SERVICE_INTERFACE))
		server_reply(s, id, json_pack("{s:s}", "description", service_description));
	else if (streq(name, CONTROL_INTERFACE))
		server_reply(s, id, json_pack("{s:s}", "description", settings->description));
	else
		refuse_interface(s, id, name, strlen(name));
}

static const struct server_method *find_method(const struct server_settings *settings, const char *full_name)
{
	const char *name = startswith(full_name, CONTROL_INTERFACE ".");

	for (const struct server_method *method = settings->methods; name && method->name; method++)
		if (streq(name, method->name))
			return method;
	return NULL;
}

void server_dispatch(struct server *s, const struct server_settings *settings, call_id id,
		     const struct varlink_call *call)
{
	const struct server_method *method = find_method(settings, call->method);
	const char *dot = strrchr(call->method, '.');

	if (method)
		method->handle(id, call->parameters, settings->userdata);
	else if (streq(call->method, SERVICE_INTERFACE ".GetInfo"))
		get_info(s, id);
	else if (streq(call->method, SERVICE_INTERFACE ".GetInterfaceDescription"))
		describe(s, settings, id, call->parameters);
	else if (dot && !startswith(call->method, SERVICE_INTERFACE ".") &&
		 !startswith(call->method, CONTROL_INTERFACE "."))
		refuse_interface(s, id, call->method, dot - call->method);
	else
		server_reply_error(s, id, SERVICE_INTERFACE ".MethodNotFound",
				   json_pack("{s:s}", "method", call->method));
}
