"""A GTK program for the system's Python. It prints each event that it gets, as a line of JSON."""

import json

import gi

gi.require_version("Gdk", "3.0")
gi.require_version("Gtk", "3.0")
from gi.repository import Gdk, GLib, Gtk  # noqa: E402


def tell(*event):
    print(json.dumps(event), flush=True)  # noqa: T201


def window(title, x, *children):
    made, column = Gtk.Window(title=title), Gtk.Box(orientation="vertical", spacing=8)
    for child in children:
        column.add(child)
    made.add(column)
    made.set_default_size(600, 400)
    made.move(x, 100)
    made.connect("key-press-event", lambda _, key: tell("down", Gdk.keyval_name(key.keyval)))
    made.connect("key-release-event", lambda _, key: tell("up", Gdk.keyval_name(key.keyval)))
    made.show_all()


def named(name, widget):
    widget.get_accessible().set_name(name)
    return widget


def tell_button(_, event):
    tell(event.type.value_nick, event.button, event.x_root, event.y_root)


Gtk.Settings.get_default().props.gtk_enable_animations = False
name = named("Name", Gtk.Entry())
password = named("Password", Gtk.Entry(visibility=False, text="hunter2"))
greeting, greet = Gtk.Label(label="Nobody"), Gtk.Button(label="Greet")
greet.connect("clicked", lambda _: greeting.set_text(f"Hello, {name.get_text()}"))
notes = named("Notes", Gtk.TextView(height_request=60))
pad = named("Pad", Gtk.DrawingArea(height_request=200))
pad.add_events(Gdk.EventMask.BUTTON_PRESS_MASK | Gdk.EventMask.BUTTON_RELEASE_MASK)
pad.add_events(Gdk.EventMask.SCROLL_MASK)
pad.connect("button-press-event", tell_button)
pad.connect("button-release-event", tell_button)
pad.connect("scroll-event", lambda _, event: tell("scroll", event.direction.value_nick))
window("Form", 200, name, password, greet, greeting, notes, pad)
window("Other", 1000, Gtk.Label(label="Elsewhere"))
GLib.idle_add(tell, "ready")
Gtk.main()
