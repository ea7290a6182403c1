#!/bin/sh
ktune-test-cudart
